// The unit square in triangles, or with `solid` the unit cube in tetrahedra, periodic along every
// axis.
SetFactory("OpenCASCADE");
If (Exists(solid))
  Box(1) = {0, 0, 0, 1, 1, 1};
  MeshSize{:} = 2;
  Periodic Surface{2} = {1} Translate{1, 0, 0};
  Periodic Surface{4} = {3} Translate{0, 1, 0};
  Periodic Surface{6} = {5} Translate{0, 0, 1};
  Physical Volume("tile") = {1};
Else
  Rectangle(1) = {0, 0, 0, 1, 1};
  MeshSize{:} = 0.4;
  Periodic Curve{2} = {4} Translate{1, 0, 0};
  Periodic Curve{3} = {1} Translate{0, 1, 0};
  Physical Curve("left") = {4};
  Physical Curve("right") = {2};
  Physical Curve("walls") = {1, 3};
  Physical Surface("tile") = {1};
EndIf

// Two right prisms of volume 1/2, one above the other, as twelve hexahedra. It is meant to be
// awkward: groups overlap, one is reversed, one has no name, and one lies inside.
Point(1) = {0, 0, 0};
Point(2) = {1, 0, 0};
Point(3) = {0, 1, 0};
Line(1) = {1, 2};
Line(2) = {2, 3};
Line(3) = {3, 1};
Transfinite Curve{1:3} = 2;
Curve Loop(1) = {1:3};
Plane Surface(1) = {1};
Transfinite Surface{1};
lower[] = Extrude {0, 0, 1} { Surface{1}; Layers{1}; Recombine; };
upper[] = Extrude {0, 0, 1} { Surface{lower[0]}; Layers{1}; Recombine; };
Mesh.SubdivisionAlgorithm = 2;
Mesh.MeshSizeMin = 2;

If (!Exists(ungrouped))
  Physical Point("origin", 1) = {1};
  Physical Curve("edge", 1) = {1};
  Physical Surface("base", 1) = {1};
  Physical Surface("both ends", 2) = {-1, upper[0]};
  Physical Surface("middle", 5) = {lower[0]};
  Physical Surface(7) = {lower[2], upper[2]};
  Physical Volume("whole", 1) = {lower[1], upper[1]};
  Physical Volume("lower", 2) = {-lower[1]};
EndIf

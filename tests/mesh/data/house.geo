// One cell or a few of each shape. The unit cube is a hexahedron. Beside it, over the triangle
// (1, 0), (2, 0), (1, 1), stands a prism, and on that a roof of tetrahedra. With `flat`, only the
// floor is meshed. With `pyramids`, the roof is put on the cube.
Point(1) = {0, 0, 0};
Point(2) = {1, 0, 0};
Point(3) = {1, 1, 0};
Point(4) = {0, 1, 0};
Point(5) = {2, 0, 0};
Line(1) = {1, 2};
Line(2) = {2, 3};
Line(3) = {3, 4};
Line(4) = {4, 1};
Line(5) = {2, 5};
Line(6) = {5, 3};
Curve Loop(1) = {1:4};
Curve Loop(2) = {5, 6, -2};
Plane Surface(1) = {1};
Plane Surface(2) = {2};
Transfinite Curve{1:6} = 2;
Transfinite Surface{1, 2};
Recombine Surface{1};
Mesh.MeshSizeMin = 2;

If (Exists(flat))
  Physical Curve("left", 1) = {4};
  Physical Curve("slope", 2) = {6};
  Physical Surface("cube", 1) = {1};
  Physical Surface("annex", 2) = {2};
Else
  cube[] = Extrude {0, 0, 1} { Surface{1}; Layers{1}; Recombine; };
  prism[] = Extrude {0, 0, 1} { Surface{2}; Layers{1}; Recombine; };
  roof[] = Extrude {0, 0, 1} { Surface{Exists(pyramids) ? cube[0] : prism[0]}; };
  Physical Surface("floor", 1) = {1, 2};
  Physical Surface("top", 2) = {roof[0]};
  Physical Surface("left", 3) = {cube[5]};
  Physical Volume("cube", 1) = {cube[1]};
  Physical Volume("annex", 2) = {prism[1], roof[1]};
  Physical Volume("roof", 3) = {roof[1]};
EndIf

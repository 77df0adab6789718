// A round bar of radius 1 and length 4, in curved hexahedra.
//   gmsh -3 bar.geo -order 2 -format msh41 -o bar.msh
Point(9) = {0, 0, 0};
For i In {1:4}
  Point(i) = {0.55 * Cos(i * Pi / 2), 0.55 * Sin(i * Pi / 2), 0};
  Point(4 + i) = {Cos(i * Pi / 2), Sin(i * Pi / 2), 0};
EndFor
For i In {1:4}
  Line(i) = {i, i % 4 + 1};
  Circle(4 + i) = {4 + i, 9, 5 + i % 4};
  Line(8 + i) = {i, 4 + i};
EndFor
For i In {1:4}
  Curve Loop(i) = {8 + i, 4 + i, -(9 + i % 4), -i};
  Plane Surface(i) = {i};
EndFor
Curve Loop(5) = {1:4};
Plane Surface(5) = {5};
Transfinite Curve{1:8} = 3;
Transfinite Curve{9:12} = 2;
Transfinite Surface{1:5};
Recombine Surface{1:5};
Extrude {0, 0, 4} { Surface{1:5}; Layers{6}; Recombine; }

Physical Surface("bottom", 1) = {1:5};
Physical Surface("top", 2) = Surface In BoundingBox {-2, -2, 3.9, 2, 2, 4.1};
Physical Volume("rubber", 3) = {1:5};

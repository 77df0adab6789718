// Schaefer and Turek's channel with a cylinder, in curved triangles.
//   gmsh -2 channel.geo -order 2 -format msh41 -o channel.msh
Point(1) = {0, 0, 0, 0.07};
Point(2) = {2.2, 0, 0, 0.22};
Point(3) = {2.2, 0.41, 0, 0.22};
Point(4) = {0, 0.41, 0, 0.07};
Point(9) = {0.2, 0.2, 0};
For i In {1:4}
  Point(4 + i) = {0.2 + 0.05 * Cos(i * Pi / 2), 0.2 + 0.05 * Sin(i * Pi / 2), 0, 0.012};
EndFor
For i In {1:4}
  Line(i) = {i, i % 4 + 1};
  Circle(4 + i) = {4 + i, 9, 5 + i % 4};
EndFor
Curve Loop(1) = {1:4};
Curve Loop(2) = {5:8};
Plane Surface(1) = {1, 2};

Physical Curve("inlet", 1) = {4};
Physical Curve("outlet", 2) = {2};
Physical Curve("walls", 3) = {1, 3};
Physical Curve("cylinder", 4) = {5:8};
Physical Surface("fluid", 5) = {1};

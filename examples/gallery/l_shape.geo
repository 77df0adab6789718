// (-1, 1)^2 less a quadrant, in triangles that shrink towards the inner corner.
//   gmsh -2 l_shape.geo -format msh41 -o l_shape.msh
Point(1) = {0, 0, 0, 0.01};
Point(2) = {1, 0, 0, 0.35};
Point(3) = {1, 1, 0, 0.35};
Point(4) = {-1, 1, 0, 0.35};
Point(5) = {-1, -1, 0, 0.35};
Point(6) = {0, -1, 0, 0.35};
For i In {1:6}
  Line(i) = {i, i % 6 + 1};
EndFor
Curve Loop(1) = {1:6};
Plane Surface(1) = {1};

Physical Surface("cavity", 1) = {1};

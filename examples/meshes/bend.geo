// A pipe of radius 0.5 that turns a quarter circle of radius 1.5 about the z axis.
//   gmsh -3 bend.geo -order 2 -format msh41 -o bend.msh
radius = 0.5;
turn = 1.5;
size = 0.6;

// The inlet is a disc in the plane y = 0.
Point(1) = {turn, 0, 0, size};
For k In {0:5}
  Point(2 + k) = {turn + radius * Cos(k * Pi / 3), 0, radius * Sin(k * Pi / 3), size};
EndFor
For k In {0:5}
  Circle(1 + k) = {2 + k, 1, 2 + (k + 1) % 6};
EndFor
Transfinite Curve{1:6} = 2;
Curve Loop(1) = {1:6};
Plane Surface(1) = {1};

// Sweeping its triangles gives prisms, and each prism is cut into six hexahedra.
swept[] = Extrude {{0, 0, 1}, {0, 0, 0}, Pi / 2} { Surface{1}; Layers{4}; Recombine; };
Mesh.SubdivisionAlgorithm = 2;

Physical Surface("inlet", 1) = {1};
Physical Surface("outlet", 2) = {swept[0]};
Physical Surface("wall", 3) = {swept[{2:7}]};
Physical Volume("pipe", 4) = {swept[1]};

// The plate [-2, 2] x [-1, 1] with a hole of radius 0.5 at its centre, in curved quadrilaterals.
//   gmsh -2 plate.geo -order 2 -format msh41 -o plate.msh
SetFactory("OpenCASCADE");
Rectangle(1) = {-2, -1, 0, 4, 2};
Disk(2) = {0, 0, 0, 0.5};
BooleanDifference(3) = { Surface{1}; Delete; }{ Surface{2}; Delete; };
Mesh.MeshSizeMin = 0.5;
Mesh.MeshSizeMax = 0.5;
Mesh.RecombineAll = 1;
Mesh.SubdivisionAlgorithm = 1;

Physical Curve("left", 1) = Curve In BoundingBox {-2.1, -1.1, -1, -1.9, 1.1, 1};
Physical Curve("right", 2) = Curve In BoundingBox {1.9, -1.1, -1, 2.1, 1.1, 1};
Physical Curve("hole", 3) = Curve In BoundingBox {-0.6, -0.6, -1, 0.6, 0.6, 1};
Physical Surface("plate", 4) = {3};

// The cross-section of a steel pipe in a jacket of foam, in curved triangles.
//   gmsh -2 pipe.geo -order 3 -format msh41 -o pipe.msh
SetFactory("OpenCASCADE");
Disk(1) = {0, 0, 0, 1};
Disk(2) = {0, 0, 0, 1.2};
Disk(3) = {0, 0, 0, 2};
BooleanDifference(4) = { Surface{3}; Delete; }{ Surface{2}; };
BooleanDifference(5) = { Surface{2}; Delete; }{ Surface{1}; Delete; };
Coherence;
Mesh.MeshSizeMin = 0.45;
Mesh.MeshSizeMax = 0.45;

bore[] = Curve In BoundingBox{-1.1, -1.1, -1, 1.1, 1.1, 1};
jacket[] = Curve{:};
jacket[] -= Curve In BoundingBox{-1.3, -1.3, -1, 1.3, 1.3, 1};
Physical Curve("inside", 1) = bore[];
Physical Curve("outside", 2) = jacket[];
Physical Surface("steel", 1) = {5};
Physical Surface("foam", 2) = {4};

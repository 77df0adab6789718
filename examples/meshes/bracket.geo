// bracket.geo: a shelf's bracket with a hole, in metres.
//   gmsh -3 bracket.geo -order 2 -o bracket.msh
SetFactory("OpenCASCADE");
Wedge(1) = {0, 0, 0, 0.12, 0.07, 0.015, 0.02};
Cylinder(2) = {0.035, 0.027, 0, 0, 0, 0.015, 0.016};
BooleanDifference(3) = { Volume{1}; Delete; }{ Volume{2}; Delete; };
Rotate {{1, 0, 0}, {0, 0, 0}, -Pi / 2} { Volume{3}; }
Mesh.MeshSizeMax = 0.01;

Physical Surface("wall") = Surface In BoundingBox{-1, -1, -1, 1e-4, 1, 1};
Physical Surface("shelf") = Surface In BoundingBox{-1, -1, -1e-4, 1, 1, 1};
Physical Volume("steel") = {3};

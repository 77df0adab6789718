// A ball of radius 1 in tetrahedra, which Kiln splits into hexahedra.
SetFactory("OpenCASCADE");
Sphere(1) = {0,0,0,1};
Mesh.MeshSizeMin = 0.5; Mesh.MeshSizeMax = 0.5;
Physical Surface("wall") = {1};
Physical Volume("ball") = {1};

// The unit cube as tetrahedra, each cut into four hexahedra. Neighbours meet in many orientations.
//   gmsh -3 block.geo -format msh41 -o block.msh
Point(1) = {0, 0, 0};
edge[] = Extrude {1, 0, 0} { Point{1}; };
base[] = Extrude {0, 1, 0} { Curve{edge[1]}; };
cube[] = Extrude {0, 0, 1} { Surface{base[1]}; };
Transfinite Curve{:} = 2;
Mesh.MeshSizeMin = 1;
Mesh.SubdivisionAlgorithm = 2;

Physical Surface("bottom", 1) = {base[1]};
Physical Surface("top", 2) = {cube[0]};
Physical Surface("sides", 3) = {cube[{2:5}]};
Physical Volume("block", 4) = {cube[1]};

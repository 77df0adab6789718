// The unit cube in tetrahedra, with a pyramid on its floor.
SetFactory("OpenCASCADE");
Box(1) = {0, 0, 0, 1, 1, 1};
Transfinite Curve{:} = 2;
Transfinite Surface{:};
Recombine Surface{5};
Physical Volume("cube") = {1};
Physical Surface("floor") = {5};
Physical Curve("edges") = {1, 2};
Physical Point("corner") = {1};

// Schaefer and Turek's channel, 2.2 by 0.41, around a disc of diameter 0.1 at (0.2, 0.2), in curved
// quadrilaterals.
//   gmsh -2 cylinder.geo -order 4 -format msh41 -o cylinder.msh
xs[] = {0, 0.1, 0.3, 2.2};
ys[] = {0, 0.1, 0.3, 0.41};
along[] = {1, 3, 14};  // Elements between those lines.
across[] = {2, 3, 2};

For j In {0:3}
  For i In {0:3}
    Point(1 + i + 4 * j) = {xs[i], ys[j], 0};
  EndFor
EndFor
For j In {0:3}
  For i In {0:2}
    Line(1 + i + 4 * j) = {1 + i + 4 * j, 2 + i + 4 * j};
    Transfinite Curve{1 + i + 4 * j} = along[i] + 1 Using Progression (i == 2 ? 1.12 : 1);
    Line(21 + j + 4 * i) = {1 + j + 4 * i, 5 + j + 4 * i};
    Transfinite Curve{21 + j + 4 * i} = across[i] + 1;
  EndFor
EndFor
For j In {0:2}
  For i In {0:2}
    If (i != 1 || j != 1)
      k = 1 + i + 4 * j;
      Curve Loop(k) = {k, 21 + k, -(k + 4), -(20 + k)};
      Plane Surface(k) = {k};
    EndIf
  EndFor
EndFor

// Two rings between the disc and the square around it.
corners[] = {6, 7, 11, 10};
sides[] = {6, 27, -10, -26};
Point(40) = {0.2, 0.2, 0};
For k In {0:3}
  Point(41 + k) = {0.2 + 0.05 * Cos((2 * k - 3) * Pi / 4), 0.2 + 0.05 * Sin((2 * k - 3) * Pi / 4), 0};
  Line(41 + k) = {41 + k, corners[k]};
EndFor
For k In {0:3}
  Circle(51 + k) = {41 + k, 40, 41 + (k + 1) % 4};
  Curve Loop(51 + k) = {41 + k, sides[k], -(41 + (k + 1) % 4), -(51 + k)};
  Plane Surface(51 + k) = {51 + k};
EndFor
Transfinite Curve{41:44} = 3 Using Progression 2;
Transfinite Curve{51:54} = 4;
Transfinite Surface{:};
Recombine Surface{:};

Physical Curve("inlet", 1) = {21, 25, 29};
Physical Curve("outlet", 2) = {24, 28, 32};
Physical Curve("walls", 3) = {1:3, 13:15};
Physical Curve("cylinder", 4) = {51:54};
Physical Surface("fluid", 5) = Surface{:};

kiln_layer(solvers USES support runtime comm element mesh engine la form fem LINKS kiln_eigen3
           ALONE /factors.cpp)

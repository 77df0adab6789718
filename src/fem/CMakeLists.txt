kiln_layer(fem USES support runtime comm element mesh io engine la form)

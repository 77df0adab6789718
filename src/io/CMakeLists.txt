kiln_layer(io USES support mesh LINKS kiln_json)

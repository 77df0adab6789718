kiln_layer(runtime USES support okl LINKS kiln_json)

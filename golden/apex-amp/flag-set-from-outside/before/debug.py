import function

function.HAS_APEX = False
function.train([])

package broken

var x int = "x"

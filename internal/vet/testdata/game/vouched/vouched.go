package vouched

var Zoom = 1.5

package game

var tolerance = 0.5

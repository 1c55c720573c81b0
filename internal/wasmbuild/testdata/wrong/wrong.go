package wrong

var Game = "chess"

type Kind int32

module game

go 1.26

require example.com/library v0.0.0

replace example.com/library => ../library

require github.com/evenstep/evenstep v0.0.0

replace github.com/evenstep/evenstep => ../kit

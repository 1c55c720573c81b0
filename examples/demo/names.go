package demo

import "strings"

var (
	moods = strings.Fields(`Amber Bold Breezy Brisk Calm Cosy Dapper Dizzy Eager Fuzzy Gentle Glad Hasty Jolly Keen Lucky
		Mellow Merry Misty Nimble Perky Plucky Quiet Rosy Rusty Sleepy Snug Spry Sunny Tidy Witty`)
	animals = strings.Fields(`Badger Bee Crane Dove Fawn Ferret Finch Fox Gecko Hare Heron Ibis Koala Lark Lemur Lynx
		Marten Mole Moth Newt Otter Owl Panda Puffin Quail Robin Seal Stoat Swift Tapir Vole Wren`)
)

func defaultName(look uint32) string {
	n := int(look >> 1) // positive on 32 bits too
	return moods[n%len(moods)] + " " + animals[n/len(moods)%len(animals)]
}

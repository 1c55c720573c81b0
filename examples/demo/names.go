package demo

import (
	"hash/crc32"
	"strings"
)

var (
	moods = strings.Fields(`Amber Bold Breezy Brisk Calm Cosy Dapper Dizzy Eager Fuzzy Gentle Glad Hasty Jolly Keen Lucky
		Mellow Merry Misty Nimble Perky Plucky Quiet Rosy Rusty Sleepy Snug Spry Sunny Tidy Witty`)
	animals = strings.Fields(`Badger Bee Crane Dove Fawn Ferret Finch Fox Gecko Hare Heron Ibis Koala Lark Lemur Lynx
		Marten Mole Moth Newt Otter Owl Panda Puffin Quail Robin Seal Stoat Swift Tapir Vole Wren`)
)

// appearance returns the name that a user typed, or else one for them, and their
// look. Both come from the user's id, so a guest is the same on every visit.
func appearance(user, typed string) (name string, look uint32, err error) {
	seed := crc32.ChecksumIEEE([]byte(user))
	if name = defaultName(seed); typed != "" {
		name, err = cleanText(typed)
	}
	return name, seed >> 24, err
}

func defaultName(look uint32) string {
	n := int(look >> 1) // positive on 32 bits too
	return moods[n%len(moods)] + " " + animals[n/len(moods)%len(animals)]
}

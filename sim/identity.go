package sim

import (
	"errors"
	"reflect"
	"strconv"

	"github.com/zeebo/xxh3"
)

// KitVersion rises whenever a fix changes a result of this package or of one
// below it. Package fixed and Rand never change.
const KitVersion = 1

// An Identity says which simulation a machine runs. Two machines stay in step
// only if theirs are equal. It does not depend on the compiler or the CPU.
type Identity struct {
	Name    string
	Version string
	Kit     uint32
	Layout  uint64 // a hash of the layouts of the state, the input and the events
	Assets  uint64 // a hash of the assets' layout and contents; 0 without assets
}

// Identity checks the game's definition and returns its identity. It reads all
// of the assets, so keep the result.
func (g Game[State, Input]) Identity() (Identity, error) {
	state, c, err := g.compile()
	if err != nil {
		return Identity{}, err
	}
	return g.identity(state, c), nil
}

func (g Game[State, Input]) identity(state *Plan[State], c compiled) Identity {
	layouts := state.Layout().String() + "\n" + layoutOf(c.input).String()
	for _, e := range c.events {
		layouts += "\n" + layoutOf(e).String()
	}
	id := Identity{Name: g.Name, Version: g.Version, Kit: KitVersion, Layout: xxh3.Hash([]byte(layouts))}
	if c.assets != nil {
		id.Assets = xxh3.Hash(c.assets.Append([]byte(layoutOf(c.assets).String()), reflect.ValueOf(g.Assets).UnsafePointer()))
	}
	return id
}

// Check returns nil if other is the same simulation, and else says how it differs.
func (id Identity) Check(other Identity) error {
	var what string
	switch {
	case other.Name != id.Name:
		what = "is the game " + strconv.Quote(other.Name) + ", not " + strconv.Quote(id.Name)
	case other.Version != id.Version:
		what = "is version " + strconv.Quote(other.Version) + ", not " + strconv.Quote(id.Version)
	case other.Kit != id.Kit:
		what = "uses version " + strconv.FormatUint(uint64(other.Kit), 10) + " of the kit, not " + strconv.FormatUint(uint64(id.Kit), 10)
	case other.Layout != id.Layout:
		what = "has other fields in its state, input or events"
	case other.Assets != id.Assets:
		what = "has other assets"
	default:
		return nil
	}
	return errors.New("sim: the other simulation " + what + "; run the same build on both sides")
}

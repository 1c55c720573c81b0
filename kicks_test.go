package evenstep_test

import (
	"errors"
	"testing"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/netsim"
	"github.com/evenstep/evenstep/wire"
)

func TestAPlayerKickedWhileOfflineHearsWhyAndStaysOut(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newRig(t, evenstep.Config{})
		ann := r.login("ann")
		ann.link.Silence(netsim.Both)
		pass(30 * time.Second)
		banned := wire.NewError(1, wire.Logic, 9, "banned")
		r.srv.Session("ann").Kick(banned)
		ann.link.Restore()
		pass(30 * time.Second)
		if !errors.Is(ann.Err(), banned) || r.srv.Session("ann") != nil {
			t.Fatalf("the client ended with %v; it has a session: %v", ann.Err(), r.srv.Session("ann") != nil)
		}
	})
}

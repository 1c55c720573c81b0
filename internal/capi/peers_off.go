//go:build evenstep_nopeers

package capi

// #include "bridge.h"
import "C"

import "github.com/evenstep/evenstep/client/battle"

// Without pion the library answers no offer, so the server relays its matches.
func amongPeers(options battle.Options, _, _ bool) any { return options }

func (*match) peers() []C.evenstep_peer { return nil }

//go:build !evenstep_nopeers

package capi

// #include "bridge.h"
import "C"

import (
	"github.com/evenstep/evenstep/client/battle"
	"github.com/evenstep/evenstep/client/p2p"
	"github.com/evenstep/evenstep/internal/bytematch"
)

func amongPeers(options battle.Options, relayOnly, loopback bool) any {
	return bytematch.Peers(p2p.Options{Battle: options, RelayOnly: relayOnly, Loopback: loopback})
}

func (m *match) peers() (all []C.evenstep_peer) {
	for _, p := range p2p.Peers(m.match) {
		all = append(all, C.evenstep_peer{
			place: C.int32_t(p.Place), path: C.uint32_t(p.Path), sent: C.uint64_t(p.Sent),
			rtt_us: C.int64_t(p.RTT.Microseconds()), connect_us: C.int64_t(p.ConnectTime.Microseconds()),
		})
	}
	return all
}

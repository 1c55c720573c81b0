package capi

// #include "bridge.h"
import "C"

import "github.com/evenstep/evenstep/client/battle"

const peerFlags = C.EVENSTEP_PEERS | C.EVENSTEP_RELAY_ONLY | C.EVENSTEP_LOOPBACK

// withPeers returns the options for bytematch.Listen.
func (a *arguments) withPeers(options battle.Options, flags C.uint32_t) any {
	if flags&C.EVENSTEP_PEERS != 0 {
		return amongPeers(options, flags&C.EVENSTEP_RELAY_ONLY != 0, flags&C.EVENSTEP_LOOPBACK != 0)
	}
	if flags&peerFlags != 0 {
		a.refuse("EVENSTEP_RELAY_ONLY and EVENSTEP_LOOPBACK need EVENSTEP_PEERS")
	}
	return options
}

//export evenstep_battle_peers
func evenstep_battle_peers(handle C.evenstep_battle, out *C.evenstep_peer, capacity C.size_t, count *C.size_t) C.evenstep_status {
	return withMatch(handle, func(m *match, a *arguments) error {
		var first []byte
		if result(a, "count", count); capacity > 0 {
			first = sized(a, "the first peer", out)
		}
		if a.err != nil {
			return a.err
		}
		all := m.peers()
		if *count = C.size_t(len(all)); *count > capacity {
			return fail(errBuffer, "%d peers do not fit in %d", len(all), capacity)
		}
		for i, p := range all {
			writeAt(first, i, p)
		}
		return nil
	})
}

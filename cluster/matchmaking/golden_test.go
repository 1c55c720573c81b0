package matchmaking

import (
	"testing"

	"github.com/evenstep/evenstep/internal/golden"
)

func (m method[Req, Rsp]) list(types golden.Types) { golden.Call[Req, Rsp](types, prefix+string(m)) }

func TestCallsOfEarlierReleasesAreReadWhole(t *testing.T) {
	types := golden.Types{}
	for _, m := range []interface{ list(golden.Types) }{
		openCall, claimCall, settleCall, quitCall, cancelCall, lookCall, pollCall.of("duel"), fillCall,
	} {
		m.list(types)
	}
	golden.Messages(t, "calls.txt", types)
}

package evenstep

import (
	"errors"
	"net/netip"

	"github.com/evenstep/evenstep/internal/admit"
	"github.com/evenstep/evenstep/wire"
)

// authFailures keeps players and services apart, so that players who share an
// address with a payment provider, as behind a proxy, cannot lock it out.
type authFailures struct{ players, services admit.Failures }

// checkCredential runs an authenticator or a verifier, unless addr has failed
// too often. Only a refusal is a failure: an outage is not the client's fault.
func (srv *Server) checkCredential(failures *admit.Failures, addr netip.Addr, check func() error) error {
	addr = srv.subscriber(addr)
	if wait := failures.Wait(addr, srv.now()); wait > 0 {
		srv.metrics.Limited.WithLabelValues("authentication").Inc()
		return wire.ErrRateLimited.With("retry_ms", wait.Milliseconds()+1)
	}
	err := srv.guard("login", check)
	if refusal, _ := errors.AsType[*wire.Error](err); refusal != nil && refusal.Code.Type() != wire.System {
		failures.Add(addr, srv.now())
	}
	return err
}

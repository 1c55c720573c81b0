package p2p

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/pion/stun/v4"
	"github.com/pion/transport/v5"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/internal/inside"
	"github.com/evenstep/evenstep/internal/peernet"
	"github.com/evenstep/evenstep/internal/syspb"
	"github.com/evenstep/evenstep/internal/turnrelay"
)

// maxServers leaves a link room for the embedded one.
const maxServers = 7

// An ICEServer is an outside STUN or TURN server.
type ICEServer struct {
	// URL is such as "stun:example.com:3478" or "turn:example.com:3478".
	URL string
	// Secret is a TURN server's static-auth-secret. Clients never see it.
	Secret string
}

func checkServers(servers []ICEServer) error {
	if len(servers) > maxServers {
		return fmt.Errorf("it has over %d ICEServers", maxServers)
	}
	for _, s := range servers {
		uri, err := stun.ParseURI(s.URL)
		if err != nil {
			return fmt.Errorf("the server %q: %w", s.URL, err)
		}
		if turn := uri.Scheme == stun.SchemeTypeTURN || uri.Scheme == stun.SchemeTypeTURNS; turn != (s.Secret != "") {
			return fmt.Errorf("the server %q: a TURN server needs a Secret, and a STUN server has none", s.URL)
		}
	}
	return nil
}

// TURNConfig describes a [TURN] server. Only Addr is required. See docs/nat.md.
type TURNConfig struct {
	// Addr is the UDP address to listen on, such as ":3478".
	Addr string
	// PublicIP is where players reach this machine, unless Addr names that.
	PublicIP netip.Addr
	// MinPort and MaxPort bound the ports of allocations. By default the system picks.
	MinPort, MaxPort uint16
	// MaxAllocations bounds them in all, 4,096 by default, and MaxPerPlayer those
	// of one player in one match, 16 by default.
	MaxAllocations, MaxPerPlayer int
	// BytesPerSecond bounds each direction of each allocation: 128 KiB.
	BytesPerSecond int
	// AllowedPeers may be sent to although they are loopback, private or link-local.
	AllowedPeers []netip.Prefix

	net transport.Net
}

func init() {
	peernet.Relay = func(config any, net transport.Net) { config.(*TURNConfig).net = net }
}

// TURN is an embedded STUN and TURN server. Kinds may share one.
type TURN struct{ relay *turnrelay.Relay }

// ListenTURN starts a relay for a server that is not yet serving. It counts in
// that server's metrics, and stops when that shuts down.
func ListenTURN(srv *evenstep.Server, config TURNConfig) (*TURN, error) {
	in := inside.ServerOf(srv)
	relay, err := turnrelay.Listen(turnrelay.Config{
		Addr: config.Addr, PublicIP: config.PublicIP, MinPort: config.MinPort, MaxPort: config.MaxPort,
		MaxAllocations: config.MaxAllocations, MaxPerCredential: config.MaxPerPlayer, BytesPerSecond: config.BytesPerSecond,
		AllowedPeers: config.AllowedPeers, Net: config.net, Metrics: in.Metrics(), Logger: in.Log().Logger,
	})
	if err != nil {
		return nil, fmt.Errorf("p2p: %w", err)
	}
	in.OnStart(func(context.Context) {
		<-in.Draining().Done()
		_ = relay.Close() // there is nothing to do about it
	})
	return &TURN{relay}, nil
}

// Addr returns where players reach the relay.
func (r *TURN) Addr() netip.AddrPort { return r.relay.Addr() }

// Close stops the relay early, or one whose server never served.
func (r *TURN) Close() error { return r.relay.Close() }

// servers returns them with one player's credentials.
func (c *Config) servers(match string, place int) (servers []*syspb.PeerServer) {
	all := c.ICEServers
	if c.TURN != nil {
		all = slices.Concat([]ICEServer{{c.TURN.relay.URL(), c.TURN.relay.Secret()}}, all)
	}
	for _, s := range all {
		server := &syspb.PeerServer{Url: s.URL}
		if s.Secret != "" {
			server.Username, server.Password = turnrelay.Credentials(s.Secret, match, place, time.Now().Add(c.CredentialLifetime))
		}
		servers = append(servers, server)
	}
	return servers
}

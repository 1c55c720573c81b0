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

// A Server is an outside STUN or TURN server.
type Server struct {
	// URL is such as "stun:example.com:3478" or "turn:example.com:3478".
	URL string
	// Secret is a TURN server's static-auth-secret. Clients never see it.
	Secret string
}

func checkServers(servers []Server) error {
	if len(servers) > maxServers {
		return fmt.Errorf("it has over %d Servers", maxServers)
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

// RelayConfig describes a [Relay]. Only Addr is required. See docs/nat.md.
type RelayConfig struct {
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
	peernet.Relay = func(config any, net transport.Net) { config.(*RelayConfig).net = net }
}

// A Relay is an embedded STUN and TURN server. Kinds may share one.
type Relay struct{ relay *turnrelay.Relay }

// ListenRelay starts a relay for a server that is not yet serving. It counts in
// that server's metrics, and stops when that shuts down.
func ListenRelay(srv *evenstep.Server, config RelayConfig) (*Relay, error) {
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
	return &Relay{relay}, nil
}

// Addr returns where players reach the relay.
func (r *Relay) Addr() netip.AddrPort { return r.relay.Addr() }

// Close stops the relay early, or one whose server never served.
func (r *Relay) Close() error { return r.relay.Close() }

// servers returns them with one player's credentials.
func (c *Config) servers(match string, place int) (servers []*syspb.PeerServer) {
	all := c.Servers
	if c.Relay != nil {
		all = slices.Concat([]Server{{c.Relay.relay.URL(), c.Relay.relay.Secret()}}, all)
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

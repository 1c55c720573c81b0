package turnrelay

import (
	"fmt"
	"net"
	"net/netip"
	"sync"
	"time"

	"github.com/pion/logging"
	"github.com/pion/stun/v4"
	"github.com/pion/turn/v5"

	"github.com/evenstep/evenstep/internal/metrics"
)

const (
	realm = "evenstep"
	// lifetime frees the allocation of a player who vanished. Clients refresh at
	// half of it.
	lifetime = 2 * time.Minute
)

// A Relay is a running server. Its methods may be called from any goroutine.
type Relay struct {
	config  Config
	network string
	bound   netip.AddrPort
	own     []netip.Addr // this machine's
	series  *series
	server  *turn.Server

	mu       sync.RWMutex // taken after pion's locks, so never held across a call into it
	byPort   map[uint16]*allocation
	byClient map[netip.AddrPort]*allocation
	held     map[holder]int
	revoked  revocations
	granting *grant
	closed   bool
}

// Listen starts a relay.
func Listen(config Config) (*Relay, error) {
	if err := config.complete(); err != nil {
		return nil, fmt.Errorf("relay: %w", err)
	}
	r := &Relay{
		config: config, network: "udp4", series: metrics.Extend(config.Metrics, declare),
		byPort: map[uint16]*allocation{}, byClient: map[netip.AddrPort]*allocation{}, held: map[holder]int{},
		revoked: revocations{at: map[string]time.Time{}},
	}
	if config.PublicIP.Is6() {
		r.network = "udp6"
	}
	var err error
	if r.own, err = ownAddresses(&config); err != nil {
		return nil, fmt.Errorf("relay: listing this machine's addresses: %w", err)
	}
	socket, err := config.Net.ListenPacket(r.network, config.Addr)
	if err != nil {
		return nil, fmt.Errorf("relay: %w", err)
	}
	r.bound = addrPort(socket.LocalAddr())
	r.server, err = turn.NewServer(turn.ServerConfig{
		PacketConnConfigs: []turn.PacketConnConfig{{
			PacketConn: listener{socket, r}, RelayAddressGenerator: allocator{r}, PermissionHandler: r.permit,
		}},
		Realm: realm, AuthHandler: r.authenticate, QuotaHandler: r.admit,
		AllocationLifetime: lifetime, PermissionTimeout: permissionLife,
		EventHandler: turn.EventHandler{
			OnAuth: func(_, _ net.Addr, _, _, _, _ string, genuine bool) {
				if !genuine {
					r.refuse(badCredentials)
				}
			},
			OnAllocationCreated: r.created,
			OnPermissionCreated: func(client, _ net.Addr, _, _, _ string, _ net.Addr, peer net.IP) { r.permitted(client, peer) },
			OnPermissionDeleted: func(client, _ net.Addr, _, _, _ string, _ net.Addr, peer net.IP) { r.awaitGrant(client, peer) },
			OnChannelCreated:    func(client, _ net.Addr, _, _, _ string, _, _ net.Addr, _ uint16) { r.countChannel(client) },
		},
		// Any stranger could fill a log. The metrics count refusals.
		LoggerFactory: &logging.DefaultLoggerFactory{DefaultLogLevel: logging.LogLevelDisabled},
	})
	if err != nil {
		socket.Close()
		return nil, fmt.Errorf("relay: %w", err)
	}
	return r, nil
}

// Addr returns where players reach the relay.
func (r *Relay) Addr() netip.AddrPort { return netip.AddrPortFrom(r.config.PublicIP, r.bound.Port()) }

// URL returns Addr as a turn: URL, which serves for STUN too.
func (r *Relay) URL() string { return "turn:" + r.Addr().String() }

// Secret returns what Credentials needs.
func (r *Relay) Secret() string { return r.config.Secret }

// Revoke ends a match's allocations and refuses its credentials from now on, so
// the name cannot serve another match.
func (r *Relay) Revoke(match string) {
	tag := tagOf(match)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.revoked.add(tag, time.Now())
	for _, a := range r.byPort {
		if a.holder.match() == tag {
			a.release()
		}
	}
}

// Close ends every allocation and stops listening.
func (r *Relay) Close() error {
	r.mu.Lock()
	again := r.closed
	r.closed = true
	for _, a := range r.byPort {
		a.release()
	}
	r.mu.Unlock()
	if again {
		return nil
	}
	return r.server.Close()
}

// authenticate returns the key that a request must be signed with.
func (r *Relay) authenticate(req *turn.RequestAttributes) (user string, key []byte, ok bool) {
	h, expires, ok := parseUsername(req.Username)
	r.mu.RLock()
	defer r.mu.RUnlock()
	if a := r.byClient[addrPort(req.SrcAddr)]; a != nil && a.holder == h && req.Method != stun.MethodAllocate {
		expires = expires.Add(r.config.Overtime)
	}
	switch {
	case !ok:
		r.refuse(badCredentials)
	case r.revoked.has(h.match()):
		r.refuse(revoked)
	case time.Now().After(expires):
		r.refuse(expired)
	default:
		return string(h), turn.GenerateAuthKey(req.Username, realm, passwordOf(r.config.Secret, req.Username)), true
	}
	return "", nil, false
}

// admit applies the quotas. One goroutine serves all requests, so no other
// allocation comes between this and the one admitted.
func (r *Relay) admit(user, _ string, _ net.Addr) bool {
	r.mu.RLock()
	defer r.mu.RUnlock()
	switch {
	case r.held[holder(user)] >= r.config.MaxPerCredential:
		r.refuse(credentialQuota)
	case len(r.byPort) >= r.config.MaxAllocations:
		r.refuse(full)
	default:
		return true
	}
	return false
}

// A listener is the socket that clients talk to.
type listener struct {
	net.PacketConn
	relay *Relay
}

func (l listener) ReadFrom(b []byte) (int, net.Addr, error) {
	l.relay.endGrant() // the last request is over
	return l.relay.read(l.PacketConn, b)
}

// read skips a packet that overfills b. Some systems report one as an error, on
// which pion would stop reading for good.
func (r *Relay) read(socket net.PacketConn, b []byte) (int, net.Addr, error) {
	for {
		n, from, err := socket.ReadFrom(b)
		if n < len(b) {
			return n, from, err
		}
		r.refuse(oversized)
	}
}

func addrPort(a net.Addr) netip.AddrPort {
	udp, _ := a.(*net.UDPAddr)
	return netip.AddrPortFrom(udp.AddrPort().Addr().Unmap(), udp.AddrPort().Port())
}

func addrOf(ip net.IP) netip.Addr {
	a, _ := netip.AddrFromSlice(ip)
	return a.Unmap()
}

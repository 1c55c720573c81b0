// Package natlab is a virtual internet for tests: a relay on a public address,
// and players behind each kind of NAT. It is pion's vnet, IPv4 only.
//
// It runs under testing/synctest, with pion's ICE and TURN on it: call New inside
// the bubble. vnet's own jitter sleeps with a lock held, which would stop virtual
// time, so delay, jitter and loss are added here. vnet picks ports and ICE its
// timing without our seed, so two runs differ in detail. Coturn needs real time.
package natlab

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"sync"
	"testing"
	"time"

	"github.com/pion/logging"
	"github.com/pion/transport/v5"
	"github.com/pion/transport/v5/vnet"

	"github.com/evenstep/evenstep/internal/turnrelay"
)

// A NAT is one of the four kinds of RFC 3489.
type NAT uint8

// The kinds, from most open to least.
const (
	FullCone NAT = iota
	Restricted
	PortRestricted
	Symmetric
)

// NATs lists the kinds.
var NATs = []NAT{FullCone, Restricted, PortRestricted, Symmetric}

func (n NAT) String() string {
	return [...]string{"full cone", "restricted", "port-restricted", "symmetric"}[n]
}

func (n NAT) behaviour() *vnet.NATType {
	t := &vnet.NATType{MappingLifeTime: 30 * time.Second}
	switch n {
	case Restricted:
		t.FilteringBehavior = vnet.EndpointAddrDependent
	case Symmetric:
		t.MappingBehavior = vnet.EndpointAddrPortDependent
		fallthrough
	case PortRestricted:
		t.FilteringBehavior = vnet.EndpointAddrPortDependent
	}
	return t
}

// A Config describes each trip across the internet, from player to player or
// between a player and the relay.
type Config struct {
	// Delay is one way, and Jitter ± on it.
	Delay, Jitter time.Duration
	// Loss is the share of packets lost.
	Loss float64
	Seed uint64
}

// RelayIP is the address of the public host.
var RelayIP = netip.MustParseAddr("203.0.113.1")

// A Lab is a running network. It stops when its test ends.
type Lab struct {
	t      testing.TB
	config Config
	wan    *vnet.Router
	public transport.Net

	mu                sync.Mutex
	random            *rand.Rand
	hosts             int
	cutDirect, cutUDP bool
	filter            func(Packet) bool
}

// A Packet is seen on the internet, between the NATs.
type Packet struct {
	From, To netip.AddrPort
	Data     []byte
}

// A Host is a machine on the network.
type Host struct {
	Net                 transport.Net
	PrivateIP, PublicIP netip.Addr
}

var quiet = &logging.DefaultLoggerFactory{DefaultLogLevel: logging.LogLevelDisabled}

// numbering guards the global counter from which vnet draws hardware addresses.
var numbering sync.Mutex

func numbered[Config, Made any](build func(Config) (Made, error), config Config) (Made, error) {
	numbering.Lock()
	defer numbering.Unlock()
	return build(config)
}

// New starts a network that has only the public host.
func New(t testing.TB, config Config) *Lab {
	t.Helper()
	l := &Lab{t: t, config: config, random: rand.New(rand.NewPCG(config.Seed, 0))}
	var err error
	l.wan, err = numbered(vnet.NewRouter, &vnet.RouterConfig{CIDR: "0.0.0.0/0", LoggerFactory: quiet})
	l.check(err)
	l.wan.AddChunkFilter(l.passes)
	l.public = l.attach(l.wan, RelayIP)
	l.check(l.wan.Start())
	t.Cleanup(func() {
		l.check(l.wan.Stop())
		outlastTimers()
	})
	return l
}

// outlastTimers lets pion give up on requests that will never be answered, for a
// bubble's time stops when its test ends. On real time there is no need.
func outlastTimers() {
	if time.Now().Year() == 2000 { // where a bubble's clock starts
		time.Sleep(time.Minute)
	}
}

func (l *Lab) check(err error) {
	l.t.Helper()
	if err != nil {
		l.t.Fatal(err)
	}
}

func (l *Lab) attach(router *vnet.Router, ip netip.Addr) transport.Net {
	stack, err := numbered(vnet.NewNet, &vnet.NetConfig{StaticIPs: []string{ip.String()}})
	l.check(err)
	l.check(router.AddNet(stack))
	return slowNet{stack, l, ip}
}

// Public returns the network of the host at RelayIP.
func (l *Lab) Public() transport.Net { return l.public }

// Relay starts a relay on the public host, until the test ends. It sets Net, and
// Addr if that is empty.
func (l *Lab) Relay(config turnrelay.Config) *turnrelay.Relay {
	l.t.Helper()
	config.Net = l.public
	if config.Addr == "" {
		config.Addr = netip.AddrPortFrom(RelayIP, 3478).String()
	}
	relay, err := turnrelay.Listen(config)
	l.check(err)
	l.t.Cleanup(func() { l.check(relay.Close()) })
	return relay
}

func (l *Lab) nextHost() Host {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.hosts++
	return Host{
		PrivateIP: netip.MustParseAddr(fmt.Sprintf("10.0.%d.2", l.hosts)),
		PublicIP:  netip.MustParseAddr(fmt.Sprintf("198.51.100.%d", l.hosts)),
	}
}

// Behind adds a player's machine behind a NAT of its own. A lab holds 254.
func (l *Lab) Behind(nat NAT) Host {
	l.t.Helper()
	h := l.nextHost()
	router, err := numbered(vnet.NewRouter, &vnet.RouterConfig{
		CIDR: netip.PrefixFrom(h.PrivateIP, 24).Masked().String(), StaticIPs: []string{h.PublicIP.String()},
		NATType: nat.behaviour(), LoggerFactory: quiet,
	})
	l.check(err)
	h.Net = l.attach(router, h.PrivateIP)
	l.check(l.wan.AddRouter(router))
	l.check(router.Start())
	return h
}

// Exposed adds a machine with no NAT.
func (l *Lab) Exposed() Host {
	l.t.Helper()
	h := l.nextHost()
	h.PrivateIP, h.Net = h.PublicIP, l.attach(l.wan, h.PublicIP)
	return h
}

// CutDirect drops, or passes again, all that is not to or from the public host.
func (l *Lab) CutDirect(cut bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.cutDirect = cut
}

// CutUDP drops, or passes again, everything.
func (l *Lab) CutUDP(cut bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.cutUDP = cut
}

// Filter shows pass each packet that is not cut, one at a time, and drops those
// that it refuses. pass must not block or call the lab. Nil removes it.
func (l *Lab) Filter(pass func(Packet) bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.filter = pass
}

func (l *Lab) passes(c vnet.Chunk) bool {
	p := Packet{netip.MustParseAddrPort(c.SourceAddr().String()), netip.MustParseAddrPort(c.DestinationAddr().String()), c.UserData()}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.cutUDP || l.cutDirect && p.From.Addr() != RelayIP && p.To.Addr() != RelayIP {
		return false
	}
	return l.filter == nil || l.filter(p)
}

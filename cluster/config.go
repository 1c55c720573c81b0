package cluster

import (
	"cmp"
	"crypto/tls"
	"errors"
	"math"
	"net"
	"net/netip"
	"runtime"
	"slices"
	"time"
	"unicode/utf8"
)

// A Role is what a node does.
type Role uint8

// The roles.
const (
	Both    Role = iota
	Gateway      // holds sessions, with their data and their handlers
	Game         // holds rooms, worlds and battles
)

// String returns "both", "gateway" or "game".
func (r Role) String() string {
	if r > Game {
		return "invalid"
	}
	return [...]string{"both", "gateway", "game"}[r]
}

// Config sets up a [Node]. The zero value is a cluster of one, which keeps its
// data in the folder evenstep-data.
type Config struct {
	Role Role
	// Name is for operators and for [Call], in up to 64 bytes. The default is the
	// role and the node's number, such as "game-7".
	Name string
	NATS NATS

	// Listen is the TCP address on which the other nodes reach this one:
	// "127.0.0.1:0" by default, so set it on a fleet of several machines.
	Listen string
	// Advertise is that address as they see it, if Listen has no host of its own
	// or something in between translates it. Without a port it takes Listen's.
	Advertise string

	// Modules, from 1 to 239, are those whose messages outside rooms this node
	// handles in place of the gateways. Such handlers have no session data.
	Modules []uint8
	// Weight is the node's size beside the others. The default is GOMAXPROCS.
	Weight float64
	// LeaseTTL is how long a silent node keeps its users and named rooms: 5 s by
	// default, and from 1 s to 5 minutes. Give every node the same.
	LeaseTTL time.Duration
	// DrainTimeout bounds the wait for matches to finish and rooms to move, before
	// the server's own shutdown begins: 10 minutes by default.
	DrainTimeout time.Duration
}

// NATS says where the cluster keeps what its nodes share.
type NATS struct {
	// URL names the servers of a NATS cluster with JetStream, separated by commas.
	// Without it the node embeds a server.
	URL string
	// Dir is the embedded server's store: "evenstep-data" by default.
	Dir string
	// Listen is an address on which other nodes may use the embedded server.
	// Beyond loopback it needs a User or a Token.
	Listen string

	// User and Password, Token, or the path of a CredentialsFile let the node in.
	// Whoever has them is a part of the cluster.
	User, Password, Token, CredentialsFile string
	TLS                                    *tls.Config

	// Prefix starts every subject, stream and bucket, so that several games can
	// share one NATS: "evenstep" by default.
	Prefix string
	// Replicas is 3 by default on a cluster of servers, and otherwise 1.
	Replicas int
}

func (c Config) withDefaults() Config {
	c.Listen = cmp.Or(c.Listen, "127.0.0.1:0")
	c.Weight = cmp.Or(c.Weight, float64(runtime.GOMAXPROCS(0)))
	c.LeaseTTL = cmp.Or(c.LeaseTTL, 5*time.Second)
	c.DrainTimeout = cmp.Or(c.DrainTimeout, 10*time.Minute)
	if c.NATS.URL == "" {
		c.NATS.Dir = cmp.Or(c.NATS.Dir, "evenstep-data")
	}
	return c
}

func (c *Config) check() error {
	var errs []error
	require := func(ok bool, rule string) {
		if !ok {
			errs = append(errs, errors.New("cluster: Config."+rule))
		}
	}
	require(c.Role <= Game, "Role must be Both, Gateway or Game")
	require(len(c.Name) <= 64 && utf8.ValidString(c.Name), "Name must be at most 64 bytes of UTF-8")
	require(!slices.ContainsFunc(c.Modules, func(m uint8) bool { return m == 0 || m >= 240 }), "Modules must be from 1 to 239")
	require(c.Weight > 0 && !math.IsInf(c.Weight, 0), "Weight must be positive")
	require(c.LeaseTTL >= time.Second && c.LeaseTTL <= 5*time.Minute, "LeaseTTL must be from 1 s to 5 minutes")
	require(c.DrainTimeout > 0, "DrainTimeout must be positive")
	host, _, err := net.SplitHostPort(c.Listen)
	require(err == nil, "Listen must be host:port")
	ip, _ := netip.ParseAddr(host)
	require(err != nil || c.Advertise != "" || host != "" && !ip.IsUnspecified(), "Listen has no host for other nodes to dial; set Advertise")
	return errors.Join(errs...)
}

// advertised returns the address to dial for one that is bound.
func (c *Config) advertised(bound string) string {
	if _, _, err := net.SplitHostPort(c.Advertise); err == nil || c.Advertise == "" {
		return cmp.Or(c.Advertise, bound)
	}
	_, port, _ := net.SplitHostPort(bound)
	return net.JoinHostPort(c.Advertise, port)
}

// Package turnrelay is a STUN and TURN server on one UDP socket, for players who
// cannot reach each other. It adds to pion/turn credentials for one match,
// quotas, and limits on where a relayed packet may go. See docs/nat.md.
package turnrelay

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"time"

	"github.com/pion/transport/v5"
	"github.com/pion/transport/v5/stdnet"

	"github.com/evenstep/evenstep/internal/metrics"
)

// A Config describes a relay.
type Config struct {
	// Addr is the UDP address to listen on, such as ":3478". Allocations bind to
	// the same IP address.
	Addr string
	// PublicIP is where players reach this machine. It may be left out if Addr
	// names it. The relay serves its address family only.
	PublicIP netip.Addr
	// MinPort and MaxPort bound the ports of allocations. If both are 0 the
	// system picks.
	MinPort, MaxPort uint16
	// Secret signs credentials. The default is random: see Relay.Secret.
	Secret string
	// Net is the real network if nil.
	Net transport.Net

	// MaxAllocations bounds them in all. The default is 4,096.
	MaxAllocations int
	// MaxPerCredential bounds those of one player in one match, who needs one
	// for each peer and leaves some behind on changing network. The default is 16.
	MaxPerCredential int
	// BytesPerSecond bounds each direction of each allocation, with a second's
	// burst. The default is 128 KiB and the least 2 KiB.
	BytesPerSecond int
	// Overtime is how long after its credentials expire an allocation can still
	// be refreshed. The default is 4 hours.
	Overtime time.Duration
	// AllowedPeers may be sent to although they are private or this machine's.
	AllowedPeers []netip.Prefix

	// Metrics and Logger may be nil.
	Metrics *metrics.Set
	Logger  *slog.Logger
}

// complete checks c and fills in its defaults.
func (c *Config) complete() (err error) {
	if bound, err := netip.ParseAddrPort(c.Addr); err == nil && !c.PublicIP.IsValid() {
		c.PublicIP = bound.Addr()
	}
	c.PublicIP = c.PublicIP.Unmap()
	switch {
	case c.Addr == "":
		return errors.New(`Addr is not set; ":3478" is usual`)
	case !c.PublicIP.IsValid() || c.PublicIP.IsUnspecified():
		return fmt.Errorf("Addr %q does not say where players reach this machine; set PublicIP", c.Addr)
	case c.MinPort > c.MaxPort || c.MaxPort != 0 && c.MinPort < 1024:
		return fmt.Errorf("ports %d to %d are not a range from 1024 up", c.MinPort, c.MaxPort)
	case c.MaxAllocations < 0 || c.MaxPerCredential < 0 || c.Overtime < 0:
		return errors.New("a quota is negative")
	case c.BytesPerSecond != 0 && c.BytesPerSecond < 2<<10:
		return fmt.Errorf("BytesPerSecond is %d, and the least is 2048", c.BytesPerSecond)
	}
	c.Secret = cmp.Or(c.Secret, rand.Text())
	c.MaxAllocations = cmp.Or(c.MaxAllocations, 4096)
	c.MaxPerCredential = cmp.Or(c.MaxPerCredential, 16)
	c.BytesPerSecond = cmp.Or(c.BytesPerSecond, 128<<10)
	c.Overtime = cmp.Or(c.Overtime, 4*time.Hour)
	c.Logger = cmp.Or(c.Logger, slog.New(slog.DiscardHandler))
	if c.Metrics == nil {
		c.Metrics = metrics.New()
	}
	if c.Net == nil {
		c.Net, err = stdnet.NewNet()
	}
	return err
}

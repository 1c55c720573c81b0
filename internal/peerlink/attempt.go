package peerlink

import (
	"context"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/pion/ice/v4"
	"github.com/pion/logging"
)

const (
	// maxChecks of a pair, 200 ms apart, fill the first attempt on a slow link.
	maxChecks = 40
	// maxRemotes bounds the peer's candidates with those learnt from its checks.
	maxRemotes = 4 * maxCandidates
)

// An attempt is one ICE agent, from gathering to its end. Any call into an agent
// may wait on a TURN server, so the link's goroutine makes none.
type attempt struct {
	link *Link
	path Path
	id   uint64
	stop context.CancelFunc

	local, remote []candidate // the link's goroutine owns these

	toCheck chan candidate
	toSend  chan []byte
}

func (l *Link) newAttempt(path Path, id uint64) *attempt {
	ctx, stop := context.WithCancel(context.Background())
	a := &attempt{
		link: l, path: path, id: id, stop: stop,
		toCheck: make(chan candidate, maxCandidates), toSend: make(chan []byte, queueSize),
	}
	l.running.Go(func() {
		defer l.contain()
		if err := a.run(ctx); err != nil && ctx.Err() == nil {
			l.log.Debug("an attempt at a path failed", "path", path, "error", err)
		}
	})
	return a
}

func (a *attempt) addRemote(c candidate) (accepted bool) {
	if slices.Contains(a.remote, c) {
		return true
	}
	if len(a.remote) == maxCandidates || !c.allowed(a.link.config.Loopback) {
		return false
	}
	a.remote = append(a.remote, c)
	a.toCheck <- c
	return true
}

// credentials come from the secret, so only the peer can answer a check.
func (a *attempt) credentials(controlling bool) (ufrag, password string) {
	salt := binary.LittleEndian.AppendUint64([]byte{byte(a.path)}, a.id)
	secret := a.link.config.Secret
	return hex.EncodeToString(derive(secret, "ufrag", controlling, salt)[:4]),
		hex.EncodeToString(derive(secret, "password", controlling, salt))
}

func (a *attempt) options() []ice.AgentOption {
	config := &a.link.config
	isUsable := func(ip net.IP) bool {
		addr, _ := netip.AddrFromSlice(ip)
		return usable(addr, config.Loopback)
	}
	types := []ice.CandidateType{ice.CandidateTypeHost, ice.CandidateTypeServerReflexive}
	if a.path == Relayed {
		types = []ice.CandidateType{ice.CandidateTypeRelay}
	}
	var remotes atomic.Int32
	options := []ice.AgentOption{
		ice.WithLocalCredentials(a.credentials(config.Controlling)),
		ice.WithCandidateTypes(types),
		ice.WithUrls(a.link.servers),
		ice.WithNetworkTypes([]ice.NetworkType{ice.NetworkTypeUDP4, ice.NetworkTypeUDP6}),
		ice.WithTURNTransportProtocols([]ice.NetworkType{
			ice.NetworkTypeUDP4, ice.NetworkTypeUDP6, ice.NetworkTypeTCP4, ice.NetworkTypeTCP6,
		}),
		ice.WithMulticastDNSMode(ice.MulticastDNSModeDisabled),
		ice.WithRemoteIPFilter(func(ip net.IP) bool { return isUsable(ip) && remotes.Add(1) <= maxRemotes }),
		ice.WithMaxBindingRequests(maxChecks),
		// The match is under way on a worse path, so take the first pair that works.
		ice.WithSrflxAcceptanceMinWait(0), ice.WithPrflxAcceptanceMinWait(0), ice.WithRelayAcceptanceMinWait(0),
		// Our probes judge the path.
		ice.WithDisconnectedTimeout(0), ice.WithFailedTimeout(0),
		ice.WithLoggerFactory(&logging.DefaultLoggerFactory{Writer: debugLog{a.link.log}, DefaultLogLevel: logging.LogLevelWarn}),
	}
	if config.Net != nil {
		options = append(options, ice.WithNet(config.Net))
	}
	if config.Loopback {
		options = append(options, ice.WithIncludeLoopback(), ice.WithIPFilter(isUsable))
	}
	return options
}

func (a *attempt) run(ctx context.Context) error {
	agent, err := ice.NewAgentWithOptions(a.options()...)
	if err != nil {
		return err
	}
	defer agent.Close()
	start := agent.StartAccept
	if a.link.config.Controlling {
		start = agent.StartDial
	}
	conn, err := start(a.credentials(!a.link.config.Controlling))
	if err != nil {
		return err
	}
	if err := errors.Join(agent.OnCandidate(func(c ice.Candidate) { a.gathered(ctx, c) }), agent.GatherCandidates()); err != nil {
		return err
	}
	a.link.running.Go(func() { a.read(conn) })
	a.link.running.Go(func() {
		defer a.link.contain()
		if agent.AwaitConnect(ctx) == nil {
			a.report(ctx, progress{attempt: a, connected: true})
			a.write(ctx, conn)
		}
	})
	for {
		select {
		case <-ctx.Done():
			return nil
		case c := <-a.toCheck:
			remote, err := c.forICE(a.path)
			if err != nil || agent.AddRemoteCandidate(remote) != nil {
				a.link.drop(RefusedCandidate)
			}
		}
	}
}

// progress is an attempt's news: it has connected, or has a candidate.
type progress struct {
	attempt   *attempt
	connected bool
	candidate candidate
}

func (a *attempt) report(ctx context.Context, p progress) {
	select {
	case a.link.progress <- p:
	case <-ctx.Done():
	}
}

func (a *attempt) gathered(ctx context.Context, from ice.Candidate) {
	if from == nil {
		return
	}
	ip, _ := netip.ParseAddr(from.Address())
	c := candidate{from.Type() == ice.CandidateTypeServerReflexive, netip.AddrPortFrom(ip.Unmap(), uint16(from.Port()))}
	if c.allowed(a.link.config.Loopback) {
		a.report(ctx, progress{attempt: a, candidate: c})
	}
}

func (c candidate) forICE(path Path) (ice.Candidate, error) {
	ip, port := c.addr.Addr().String(), int(c.addr.Port())
	switch {
	case path == Relayed:
		return ice.NewCandidateRelay(&ice.CandidateRelayConfig{Network: "udp", Address: ip, Port: port, Component: ice.ComponentRTP})
	case c.reflexive:
		return ice.NewCandidateServerReflexive(&ice.CandidateServerReflexiveConfig{Network: "udp", Address: ip, Port: port, Component: ice.ComponentRTP})
	}
	return ice.NewCandidateHost(&ice.CandidateHostConfig{Network: "udp", Address: ip, Port: port, Component: ice.ComponentRTP})
}

func (a *attempt) read(conn *ice.Conn) {
	defer a.link.contain()
	buf := make([]byte, MaxSealed)
	for {
		switch n, err := conn.Read(buf); {
		case errors.Is(err, io.ErrShortBuffer):
			a.link.drop(Malformed)
		case err != nil:
			return
		default:
			a.link.arrived(a.path, buf[:n])
		}
	}
}

func (a *attempt) write(ctx context.Context, conn *ice.Conn) {
	for {
		select {
		case <-ctx.Done():
			return
		case b := <-a.toSend:
			if n, _ := conn.Write(b); n < len(b) {
				a.link.drop(SendFailed)
			}
		}
	}
}

// debugLog passes on pion's warnings, which say why a server gave no candidate.
type debugLog struct{ to *slog.Logger }

func (d debugLog) Write(line []byte) (int, error) {
	d.to.Debug("ICE warns", "text", strings.TrimSpace(string(line)))
	return len(line), nil
}

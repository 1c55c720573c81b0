package console

import (
	"crypto/sha256"
	"crypto/subtle"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// maxConnections keeps the admin address from using up the players' descriptors.
const maxConnections = 256

func (c *Console) limit(conn net.Conn, state http.ConnState) {
	switch {
	case state == http.StateClosed:
		c.open.Add(-1)
	case state == http.StateNew && c.open.Add(1) > maxConnections:
		c.countRefusal("connections", conn.RemoteAddr().String())
		_ = conn.Close()
	}
}

// guard lets a request through if it has the token or, where there is none, if no
// other site's page can have sent it.
func (c *Console) guard(next http.Handler) http.Handler {
	want := sha256.Sum256([]byte(c.config.Token)) // hashed, so that not even the length shows in the time
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		got := sha256.Sum256([]byte(token))
		switch {
		case c.config.Token == "" && !loopbackHost(r.Host):
			c.turnAway(w, r, "host", failure{http.StatusForbidden, "without a token, the console answers only to localhost and loopback addresses"})
		case c.config.Token == "" && forwarded(r):
			c.turnAway(w, r, "proxy", failure{http.StatusForbidden, "behind a proxy, the console needs a token"})
		case c.config.Token == "" && fromAnotherSite(r):
			c.turnAway(w, r, "origin", failure{http.StatusForbidden, "another site's page may not use the console"})
		case c.config.Token != "" && (subtle.ConstantTimeCompare(got[:], want[:]) != 1 || !strings.EqualFold(scheme, "Bearer")):
			w.Header().Set("WWW-Authenticate", "Bearer")
			c.turnAway(w, r, "token", failure{http.StatusUnauthorized, "send the console's token as a bearer token"})
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// turnAway logs nothing that the request says, which could hold a token.
func (c *Console) turnAway(w http.ResponseWriter, r *http.Request, reason string, why failure) {
	c.countRefusal(reason, r.RemoteAddr)
	refuse(w, why)
}

func (c *Console) countRefusal(reason, address string) {
	c.series.refused.WithLabelValues(reason).Inc()
	c.log.Sample(slog.LevelWarn, "the console refused a request", "reason", reason, "address", address)
}

// forwarded notices most proxies, whose requests come from loopback whoever made them.
func forwarded(r *http.Request) bool {
	return slices.ContainsFunc([]string{"Forwarded", "X-Forwarded-For", "X-Real-Ip", "Via"}, func(name string) bool { return r.Header.Get(name) != "" })
}

// loopbackHost defeats DNS rebinding: such a page's requests carry its own name.
func loopbackHost(hostPort string) bool {
	host := (&url.URL{Host: hostPort}).Hostname()
	addr, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && addr.IsLoopback()
}

// fromAnotherSite covers reads too, since one may start a profile.
func fromAnotherSite(r *http.Request) bool {
	write := *r
	write.Method = http.MethodPost
	return new(http.CrossOriginProtection).Check(&write) != nil
}

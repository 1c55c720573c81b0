package ingress

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// Origins are the sites, beside the server's own, whose pages may connect.
type Origins []string

// Check returns an error for an entry that could never match.
func (o Origins) Check() error {
	for _, origin := range o {
		u, err := url.Parse(strings.Replace(origin, "://*.", "://", 1))
		wellFormed := err == nil && u.Host != "" && u.Path == "" && u.RawQuery == "" && !strings.Contains(u.Host, "*")
		if !wellFormed && origin != "*" && origin != "null" {
			return fmt.Errorf(`%q is no origin; write "https://example.com", "https://*.example.com" or "*"`, origin)
		}
	}
	return nil
}

// Allows reports whether r may open a WebSocket. Only browsers send an origin,
// and only they need the check.
func (o Origins) Allows(r *http.Request) bool {
	origin := strings.ToLower(r.Header.Get("Origin"))
	if _, host, _ := strings.Cut(origin, "://"); origin == "" || host != "" && strings.EqualFold(host, r.Host) {
		return true
	}
	return slices.ContainsFunc(o, func(allowed string) bool {
		before, after, wild := strings.Cut(strings.ToLower(allowed), "*")
		if !wild {
			return origin == before
		}
		return strings.HasPrefix(origin, before) && strings.HasSuffix(origin, after)
	})
}

package turnrelay

import (
	"crypto/hmac"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Credentials are those of one place in one match, in the form that coturn's
// use-auth-secret takes too (draft-uberti-behave-turn-rest).
//
// Until they expire they can make allocations. After that they can only refresh
// those that exist, so a relayed path that breaks later is not replaced: let them
// last as long as a match usually does, and under a day.
func Credentials(secret, match string, place int, expires time.Time) (username, password string) {
	username = fmt.Sprintf("%d:%s-%d", expires.Unix(), tagOf(match), place)
	return username, passwordOf(secret, username)
}

// tagOf stands for a match's name, which may hold anything, in a username, which
// travels in the clear.
func tagOf(match string) string {
	sum := sha256.Sum256([]byte(match))
	return hex.EncodeToString(sum[:12])
}

func passwordOf(secret, username string) string {
	mac := hmac.New(sha1.New, []byte(secret))
	mac.Write([]byte(username))
	return base64.StdEncoding.EncodeToString(mac.Sum(nil))
}

// A holder is a username without its expiry: a match's tag and a place.
type holder string

func (h holder) match() string {
	tag, _, _ := strings.Cut(string(h), "-")
	return tag
}

func parseUsername(username string) (h holder, expires time.Time, ok bool) {
	stamp, rest, _ := strings.Cut(username, ":")
	seconds, err := strconv.ParseInt(stamp, 10, 64)
	return holder(rest), time.Unix(seconds, 0), err == nil && rest != ""
}

// A revocation is kept for a day, or until there are this many newer ones.
const (
	revokedFor = 24 * time.Hour
	maxRevoked = 1 << 16
)

// revocations are the tags of matches that have ended.
type revocations struct {
	at    map[string]time.Time
	order []string
}

func (r *revocations) has(tag string) bool {
	_, ok := r.at[tag]
	return ok
}

func (r *revocations) add(tag string, now time.Time) {
	if r.has(tag) {
		return
	}
	for len(r.order) >= maxRevoked || len(r.order) > 0 && now.Sub(r.at[r.order[0]]) > revokedFor {
		delete(r.at, r.order[0])
		r.order = r.order[1:]
	}
	r.at[tag], r.order = now, append(r.order, tag)
}

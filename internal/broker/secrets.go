package broker

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
)

// secrets are strings to keep out of logs and errors, the longest first.
type secrets []string

// secretsOf returns words, and the credentials in a list of URLs.
func secretsOf(urls string, words ...string) secrets {
	for one := range strings.SplitSeq(urls, ",") {
		if _, rest, ok := strings.Cut(one, "://"); ok {
			one = rest
		}
		if at := strings.LastIndex(one, "@"); at > 0 {
			words = append(words, strings.TrimSpace(one[:at]))
		}
	}
	words = slices.DeleteFunc(words, func(w string) bool { return w == "" })
	slices.SortFunc(words, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	return words
}

func (s secrets) text(text string) string {
	for _, word := range s {
		text = strings.ReplaceAll(text, word, "***")
	}
	return text
}

func (s secrets) err(err error) error {
	if err == nil {
		return nil
	}
	return &censored{s.text(err.Error()), err}
}

// censored matches what its cause does, but does not give the cause out.
type censored struct {
	text  string
	cause error
}

func (c *censored) Error() string        { return c.text }
func (c *censored) Is(target error) bool { return errors.Is(c.cause, target) }

// checkURLs quotes nothing, because in a malformed URL any part may be the
// password. It also keeps NATS from filling a gap with its default server.
func checkURLs(urls string) error {
	list := strings.Split(urls, ",")
	for i, one := range list {
		if one = strings.TrimSpace(one); !strings.Contains(one, "://") {
			one = "nats://" + one
		}
		u, err := url.Parse(one)
		if err != nil || u.Hostname() == "" || !slices.Contains([]string{"nats", "tls", "ws", "wss"}, u.Scheme) ||
			u.User == nil && (strings.Contains(one, "@") || i+1 < len(list) && continues(list[i+1])) {
			return fmt.Errorf("NATS URL %d of %d is malformed; write nats://host:port, and percent-encode any password in it", i+1, len(list))
		}
	}
	return nil
}

// continues reports whether part looks like the rest of a URL that has a comma
// in its credentials.
func continues(part string) bool {
	return strings.Contains(part, "@") && !strings.Contains(part, "://")
}

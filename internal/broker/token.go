package broker

import (
	"encoding/base64"
	"fmt"
	"strings"
)

// Token makes any text one token of a subject, which is also a bucket's key.
// Letters, digits, "-" and "_" stay readable; other text grows by a third.
//
// Bound the text first: NATS hangs up on a subject of about 4,000 bytes.
func Token(text string) string {
	if plain(text) {
		return text
	}
	return "=" + base64.RawURLEncoding.EncodeToString([]byte(text))
}

// FromToken returns the text that Token made token from.
func FromToken(token string) (string, error) {
	text := token
	if coded, ok := strings.CutPrefix(token, "="); ok {
		// What does not decode fails the comparison below.
		decoded, _ := base64.RawURLEncoding.DecodeString(coded)
		text = string(decoded)
	}
	if Token(text) != token {
		return "", fmt.Errorf("%q is not a token", token)
	}
	return text, nil
}

func plain(text string) bool {
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && r != '-' && r != '_'
	})
}

// Package jsonhttp writes the answers to calls over HTTP: their statuses,
// headers and errors. docs/http.md is its specification.
package jsonhttp

import (
	"encoding/json"
	"net/http"
	"strconv"

	"github.com/evenstep/evenstep/wire"
)

// The refusals that only HTTP has.
var (
	ErrMethod    = wire.ErrProtocol.With("cause", "method")
	ErrOrigin    = wire.ErrProtocol.With("cause", "origin")
	ErrMediaType = wire.ErrProtocol.With("cause", "media_type")
	ErrSlowBody  = wire.ErrTimeout.With("cause", "body")
)

var byCode = map[wire.Code]int{
	wire.ErrAuthFailed.Code:     http.StatusUnauthorized,
	wire.ErrBanned.Code:         http.StatusForbidden,
	wire.ErrKicked.Code:         http.StatusForbidden,
	wire.ErrTLSRequired.Code:    http.StatusForbidden,
	wire.ErrUnknownMessage.Code: http.StatusNotFound,
	wire.ErrTooLarge.Code:       http.StatusRequestEntityTooLarge,
	wire.ErrRateLimited.Code:    http.StatusTooManyRequests,
	wire.ErrInternal.Code:       http.StatusInternalServerError,
	wire.ErrOutcomeUnknown.Code: http.StatusGatewayTimeout,
}

func status(err *wire.Error) int {
	switch {
	case err == ErrMethod:
		return http.StatusMethodNotAllowed
	case err == ErrMediaType:
		return http.StatusUnsupportedMediaType
	case err == ErrSlowBody:
		return http.StatusRequestTimeout
	case err.Is(ErrOrigin) && err.Args["cause"] == "origin":
		return http.StatusForbidden
	case byCode[err.Code] != 0:
		return byCode[err.Code]
	case err.Code.Type() == wire.Argument:
		return http.StatusBadRequest
	case err.Code.Type() == wire.Logic:
		return http.StatusConflict
	}
	return http.StatusServiceUnavailable
}

// An Error is a wire.Error as JSON shows it.
type Error struct {
	Code wire.Code         `json:"code"`
	Key  string            `json:"key"`
	Args map[string]string `json:"args,omitempty"`
}

// Refuse answers with err.
func Refuse(w http.ResponseWriter, err *wire.Error) {
	code := status(err)
	switch code {
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", "Bearer")
	case http.StatusMethodNotAllowed:
		w.Header().Set("Allow", http.MethodPost)
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		ms, _ := strconv.Atoi(err.Args["retry_ms"])
		w.Header().Set("Retry-After", strconv.Itoa(max((ms+999)/1000, 1)))
	}
	body, _ := json.Marshal(map[string]Error{"error": Error(*err)}) // strings and a number cannot fail
	Answer(w, code, body)
}

// Answer writes a JSON body that no browser may take for a page and no cache may keep.
func Answer(w http.ResponseWriter, status int, body []byte) {
	h := w.Header()
	h.Set("Content-Type", "application/json")
	h.Set("Content-Length", strconv.Itoa(len(body)+1))
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_, _ = w.Write(append(body, '\n')) // fails only if the caller has gone
}

// AllowOrigin lets the page that sent r read the answer. It never allows cookies.
func AllowOrigin(w http.ResponseWriter, r *http.Request) {
	w.Header().Add("Vary", "Origin")
	if origin := r.Header.Get("Origin"); origin != "" {
		w.Header().Set("Access-Control-Allow-Origin", origin)
		w.Header().Set("Access-Control-Expose-Headers", "Retry-After")
	}
}

// Preflight answers a browser's question whether it may post.
func Preflight(w http.ResponseWriter) {
	h := w.Header()
	h.Set("Access-Control-Allow-Methods", http.MethodPost)
	h.Set("Access-Control-Allow-Headers", "Authorization, Content-Type")
	h.Set("Access-Control-Max-Age", "7200")
	w.WriteHeader(http.StatusNoContent)
}

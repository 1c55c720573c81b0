package wire

// Why a request or a notify was refused.
var (
	ErrUnknownMessage = NewError(0, Argument, 1, "evenstep.unknown_message")
	ErrBadBody        = NewError(0, Argument, 2, "evenstep.bad_body")
	ErrTooLarge       = NewError(0, Argument, 3, "evenstep.too_large")
	// ErrSealingRequired refuses a sealed type on a session without sealing, and
	// a login that pins a key which the server does not have.
	ErrSealingRequired = NewError(0, Argument, 10, "evenstep.sealing_required")
	// ErrTooManyKeys fails a soft message that would be one key too many.
	ErrTooManyKeys = NewError(0, Argument, 12, "evenstep.too_many_keys")
	ErrRateLimited = NewError(0, Logic, 1, "evenstep.rate_limited")
	ErrInternal    = NewError(0, System, 1, "evenstep.internal")
	// ErrOutcomeUnknown ends a call that the server may or may not have run.
	ErrOutcomeUnknown = NewError(0, System, 2, "evenstep.outcome_unknown")
	// ErrQueueFull fails a send that was not accepted.
	ErrQueueFull = NewError(0, System, 3, "evenstep.queue_full")
	// ErrNoSession fails a send without a live session, and refuses a resume.
	ErrNoSession = NewError(0, System, 4, "evenstep.no_session")
)

// Why a connection was closed. The session lives on and can be resumed.
var (
	ErrBadFrame    = NewError(0, Argument, 4, "evenstep.bad_frame")
	ErrBadChecksum = NewError(0, Argument, 5, "evenstep.bad_checksum")
	ErrSequenceGap = NewError(0, Argument, 6, "evenstep.sequence_gap")
	ErrBadSeal     = NewError(0, Argument, 11, "evenstep.bad_seal")
	ErrProtocol    = NewError(0, Argument, 7, "evenstep.protocol")
	// ErrDisconnected means that the socket closed or failed without a reason.
	ErrDisconnected = NewError(0, System, 5, "evenstep.disconnected")
	ErrTimeout      = NewError(0, System, 6, "evenstep.timeout")
	ErrTooSlow      = NewError(0, System, 7, "evenstep.too_slow")
	// ErrSuperseded means that the session resumed on another connection.
	ErrSuperseded = NewError(0, System, 8, "evenstep.superseded")
)

// Why a login was refused or a session ended.
var (
	ErrVersion     = NewError(0, Argument, 8, "evenstep.version")
	ErrTLSRequired = NewError(0, Argument, 9, "evenstep.tls_required")
	ErrAuthFailed  = NewError(0, Logic, 2, "evenstep.auth_failed")
	ErrReplaced    = NewError(0, Logic, 3, "evenstep.replaced")
	ErrKicked      = NewError(0, Logic, 4, "evenstep.kicked")
	ErrAbuse       = NewError(0, Logic, 5, "evenstep.abuse")
	ErrLoggedOut   = NewError(0, Logic, 6, "evenstep.logged_out")
	ErrServerFull  = NewError(0, System, 9, "evenstep.server_full")
	ErrShutdown    = NewError(0, System, 10, "evenstep.shutdown")
	// ErrExpired means that the player stayed away for too long.
	ErrExpired = NewError(0, System, 11, "evenstep.expired")
)

// Why a join was refused or a seat ended.
var (
	ErrNoRoom       = NewError(240, Logic, 1, "evenstep.no_room")
	ErrRoomFull     = NewError(240, Logic, 2, "evenstep.room_full")
	ErrRoomLocked   = NewError(240, Logic, 3, "evenstep.room_locked")
	ErrRoomClosed   = NewError(240, Logic, 4, "evenstep.room_closed")
	ErrRoomExists   = NewError(240, Logic, 5, "evenstep.room_exists")
	ErrNoSeat       = NewError(240, Logic, 6, "evenstep.no_seat")
	ErrTooManySeats = NewError(240, Logic, 7, "evenstep.too_many_seats")
	// ErrLeft means that the player chose to leave.
	ErrLeft = NewError(240, Logic, 8, "evenstep.left")
)

// Why a transfer failed.
var (
	// ErrTransferCorrupt means that the checksum or the length is wrong. Discard
	// what was kept of the transfer.
	ErrTransferCorrupt = NewError(241, Argument, 1, "evenstep.transfer_corrupt")
	// ErrTransferCancelled means that the sender gave up, or its reader failed.
	ErrTransferCancelled = NewError(241, Logic, 1, "evenstep.transfer_cancelled")
	ErrTooManyTransfers  = NewError(241, Logic, 2, "evenstep.too_many_transfers")
	ErrTransferStalled   = NewError(241, System, 1, "evenstep.transfer_stalled")
	// ErrTransferInterrupted means that a resync or the session's end came first.
	ErrTransferInterrupted = NewError(241, System, 2, "evenstep.transfer_interrupted")
)

// Why a world refused a request or ended a seat.
var (
	// ErrBusy means that an entity is in a battle, or on its way to another world.
	ErrBusy = NewError(242, Logic, 1, "evenstep.busy")
	// ErrTravelled means that the player has gone on to another world.
	ErrTravelled = NewError(242, Logic, 2, "evenstep.travelled")
)

// Why a seat in a battle ended.
var (
	// ErrWrongBuild means that the client runs another simulation than the match.
	ErrWrongBuild = NewError(243, Argument, 1, "evenstep.wrong_build")
	// ErrOutOfStep means that the client's simulation left the server's.
	ErrOutOfStep = NewError(243, Logic, 1, "evenstep.out_of_step")
)

// ErrUploadRefused means that the server does not take a client's replay.
var ErrUploadRefused = NewError(244, Logic, 1, "evenstep.upload_refused")

#nullable enable
using System;
using System.Threading.Tasks;

namespace Evenstep
{
    /// <summary>Chooses the token of each login, and keeps the credential that the server issues.</summary>
    internal sealed class Login
    {
        private readonly string? token;
        private readonly Func<Task<string>>? provider;
        private readonly ICredentialStore? store;
        private readonly Action<Exception> report;
        private string? issued;
        private Task<string>? asking;

        public Login(ClientOptions options, Action<Exception> report) =>
            (token, provider, store, this.report) = (options.Token, options.RefreshToken, options.Credentials, report);

        /// <summary>The token for a new session, or null if the provider must be asked.</summary>
        public string? Begin()
        {
            asking = null;
            if (issued != null || token != null || provider != null) return issued ?? token;
            // A store that is full or forbidden must not stop the game.
            try { return store?.Load() ?? ""; }
            catch (Exception error) { report(error); }
            return "";
        }

        /// <summary>Attempts that come and go while the provider runs share its answer: it may be a prompt.</summary>
        public void Ask()
        {
            try { asking ??= provider!(); }
            catch (Exception error) { asking = Task.FromException<string>(error); }
        }

        public void Poll(IBackend backend)
        {
            if (asking == null || !asking.IsCompleted) return;
            Task<string> asked = asking;
            asking = null;
            string? answer = null;
            try { answer = asked.GetAwaiter().GetResult(); }
            catch (Exception error) { report(error); }
            backend.GiveToken(answer);
        }

        public void Keep(string? credential)
        {
            issued = credential;
            try { store?.Save(credential); }
            catch (Exception error) { report(error); }
        }
    }
}

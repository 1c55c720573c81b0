using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.IO;
using System.Linq;
using System.Text;
using System.Text.RegularExpressions;
using System.Threading;
using System.Threading.Tasks;
using Evenstep.Native;
using Evenstep.Proto;

namespace Evenstep.Tests
{
    /// <summary>A body as it is, which a handler's next message overwrites.</summary>
    internal sealed class Raw : ICodec<Raw>
    {
        private static readonly Raw Codec = new Raw();

        // The types of sdk/c/test/server.
        public static readonly RequestType<Raw, Raw> Echo = new(new MessageInfo(0x09000101, "echo"), Codec, Codec),
            Secret = new(new MessageInfo(0x09000201, "secret", isSealed: true, responseSealed: true), Codec, Codec),
            Start = new(new MessageInfo(0x03000101, "start"), Codec, Codec);
        public static readonly NotifyType<Raw> Control = Notify(0x09000303, MessageClass.Control), Realtime = Notify(0x09000403, MessageClass.Realtime),
            Soft = Notify(0x09000503, MessageClass.Soft), Notice = Notify(0x09000603, MessageClass.Notice), File = Notify(0x09000703, MessageClass.Bulk),
            Lobby = Notify(0x09000903, MessageClass.Control);
        public static readonly ViewType<Raw> Board = new(new MessageInfo(0x09000804, "board"), Codec);

        public readonly ByteBuffer Bytes = new ByteBuffer();

        public Raw(string text = "") => Bytes.Write(Encoding.UTF8.GetBytes(text));

        public static NotifyType<Raw> Notify(uint id, MessageClass delivery) => new(new MessageInfo(id, $"{delivery}", delivery), Codec);

        public override string ToString() => Encoding.UTF8.GetString(Bytes.Span);

        public void Encode(Raw message, ByteBuffer output) => output.Write(message.Bytes.Span);

        public Raw Decode(ReadOnlySpan<byte> body, Raw? spare)
        {
            spare ??= new Raw();
            spare.Bytes.Clear();
            spare.Bytes.Write(body);
            return spare;
        }
    }

    /// <summary>One run of sdk/c/test/server, and the native clients of a test.</summary>
    internal sealed class Stage
    {
        public static readonly string Built = Environment.GetEnvironmentVariable("EVENSTEP_BUILT")!;

        private readonly Process server = Process.Start(new ProcessStartInfo(Path.Combine(Built, "server"))
        {
            UseShellExecute = false, RedirectStandardOutput = true, WorkingDirectory = Built,
        })!;
        private readonly List<Client> clients = new List<Client>();
        private readonly List<Exception> failures = new List<Exception>();
        private readonly string greeting = "";

        public Stage()
        {
            Runner.Defer(() =>
            {
                clients.ForEach(client => client.Dispose());
                server.Kill();
                if (failures.Count > 0) throw new AggregateException(failures);
            });
            for (string line; (line = ReadLine()) != "# ready";) greeting += line + "\n";
        }

        public string this[string name] => Regex.Match(greeting, $" {name}=('[^']*'|\\S*)").Groups[1].Value.Trim('\'');

        public string ReadLine() => server.StandardOutput.ReadLine() ?? throw new EndOfStreamException("The server has stopped.");

        public Client Client(Action<ClientOptions>? configure = null, NativeOptions? native = null, string? url = null)
        {
            var options = new ClientOptions(url ?? "tcp://" + this["TCP"], 7);
            configure?.Invoke(options);
            Client client = NativeClient.Create(options, native);
            client.Failed += failures.Add;
            clients.Add(client);
            return client;
        }

        public Client Connected(Action<ClientOptions>? configure = null, NativeOptions? native = null, string? url = null)
        {
            Client client = Client(configure, native, url);
            Run(client.Connect());
            return client;
        }

        /// <summary>The deadline only keeps a failure from hanging.</summary>
        public void Until(Func<bool> done)
        {
            for (long deadline = SteadyClock.Micros() + 120_000_000; !done(); Thread.Sleep(4))
            {
                foreach (Client client in clients) client.Poll();
                if (failures.Count > 0 || SteadyClock.Micros() > deadline) throw new TimeoutException(Describe());
            }
        }

        public void Run(Task task)
        {
            Until(() => task.IsCompleted);
            task.GetAwaiter().GetResult();
        }

        public T Run<T>(Task<T> task)
        {
            Run((Task)task);
            return task.Result;
        }

        public string Echo(Client client, string text) => Run(client.Call(Raw.Echo, new Raw(text))).ToString();

        private string Describe() => string.Join(", ", clients.Select(client => $"{client.State} {client.Reason?.Message}"));
    }
}

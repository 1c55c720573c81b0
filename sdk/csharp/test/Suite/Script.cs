using System;
using System.Net;
using System.Net.Sockets;
using Evenstep.Proto;
using Evenstep.Wire;

namespace Evenstep.Tests
{
    /// <summary>A server that a test plays by hand, for what the real one will not do.</summary>
    internal sealed class Script
    {
        private readonly TcpListener listener = new TcpListener(IPAddress.Loopback, 0);
        private readonly byte[] buffer = new byte[16 * 1024];
        private FrameReader frames = new FrameReader();
        private Socket? socket;
        private uint sequence;

        public Script(Action<ClientOptions>? configure = null, uint heartbeatMs = 600_000)
        {
            listener.Start();
            Runner.Defer(listener.Stop);
            Hello = new Sys.HelloRsp { Version = 1, HeartbeatIntervalMs = heartbeatMs, HeartbeatTimeoutMs = 900_000, MaxMessageBytes = 65_536, MaxQueuedBytes = 100_000 };
            Rig = new Rig(port: ((IPEndPoint)listener.LocalEndpoint).Port, configure: configure);
            Runner.Defer(() => socket?.Close());
            var connected = Rig.Client.Connect();
            Accept(Ids.LoginReq);
            Send(Ids.LoginRsp, new Sys.LoginRsp { SessionId = new byte[16], Secret = new byte[32], UserId = "ann", Seats = { Seat } });
            Rig.Run(connected);
        }

        public Sys.HelloRsp Hello { get; }
        public Sys.Seat Seat { get; } = new Sys.Seat { Number = 1, RoomId = "r" };
        public Rig Rig { get; }
        public Client Client => Rig.Client;

        public void Accept(uint request)
        {
            Rig.Await(listener.Pending);
            socket?.Close();
            (socket, frames) = (listener.AcceptSocket(), new FrameReader());
            socket.ReceiveTimeout = 30_000;
            socket.NoDelay = true;
            Expect(request);
            Send(Ids.HelloRsp, Hello);
        }

        public void Resync()
        {
            socket!.Close();
            Accept(Ids.ResumeReq);
            Send(Ids.ResumeRsp, new Sys.ResumeRsp { Epoch = 1, Seats = { Seat } });
            sequence = 0;
        }

        /// <summary>Skips the frames before one with that id.</summary>
        public (Packet Packet, byte[] Body) Expect(uint id)
        {
            while (true)
            {
                while (frames.Next(out Packet packet, out _, out var body))
                {
                    if (packet.Id == id) return (packet, body.ToArray());
                }
                int count = socket!.Receive(buffer);
                Check.True(count > 0, $"the connection lasts until 0x{id:X}");
                frames.Push(buffer.AsSpan(0, count));
            }
        }

        public void Send(uint id, ProtoMessage message) => Send(new Packet { Id = id }, message.ToByteArray());

        public void Send(Packet packet, byte[] body, uint skip = 0)
        {
            var output = new FrameWriter();
            output.Write(packet, packet.Module == 0 || packet.IsLatest ? 0 : sequence += 1 + skip, body);
            Send(output);
        }

        public void Send(FrameWriter output) => socket!.Send(output.Bytes.Span.ToArray());

        /// <summary>Returns once the client's own threads have taken all that was sent.</summary>
        public void Barrier()
        {
            Send(Ids.Heartbeat, new Sys.Heartbeat { TimeUs = 77, Answer = true });
            for (var beat = new Sys.Heartbeat(); beat.EchoUs != 77;) beat.Parse(Expect(Ids.Heartbeat).Body);
        }
    }
}

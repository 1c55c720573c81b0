#nullable enable
using Chat;
using Evenstep;
using UnityEngine;

/// <summary>Joins the server that `go run ./examples/chat` starts, and logs what is said.</summary>
public sealed class ChatBehaviour : MonoBehaviour, ICredentialStore
{
    private const string CredentialKey = "evenstep.credential";

    public string url = "tcp://127.0.0.1:7470";

    private Client? client;
    private Seat? seat;
    private NetworkReachability network;

    public void Speak(string text) => seat?.Send(new Say { Text = text });

    private async void Start()
    {
        DontDestroyOnLoad(gameObject);
        network = Application.internetReachability;
        client = new Client(new ClientOptions(url, Schema.Version) { Credentials = this });
        client.StateChanged += (state, reason) => Debug.Log($"{state} {reason?.Key}");
        client.ShowError += error => Debug.Log(error.Key);
        client.Joined += joined => seat = joined;
        client.Left += (left, reason) => seat = null;
        client.On(Said.WireType, (said, room) => Debug.Log($"{said.UserId}: {said.Text}"));
        try
        {
            await client.Connect();
            await client.Join("chat");
            Speak("Hello from Unity");
        }
        catch (EvenstepException error) { Debug.LogException(error); }
    }

    private void Update()
    {
        if (network != Application.internetReachability) client?.Wake();
        network = Application.internetReachability;
        client?.Poll();
    }

    private void OnApplicationPause(bool paused)
    {
        if (paused) client?.Pause();
        else client?.Resume();
    }

    private void OnDestroy() => client?.Dispose();

    string? ICredentialStore.Load() => PlayerPrefs.GetString(CredentialKey);

    void ICredentialStore.Save(string? credential)
    {
        PlayerPrefs.SetString(CredentialKey, credential ?? "");
        PlayerPrefs.Save();
    }
}

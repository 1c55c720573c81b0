#nullable enable
using System;
using Evenstep;
using Evenstep.Battles;
using UnityEngine;

/// <summary>
/// Plays and draws the matches of one game. Derive a class for your generated state and input, call
/// <see cref="Listen"/> with a client of <c>NativeClient.Create</c> before it connects, and poll that in Update.
/// </summary>
public abstract class BattleBehaviour<TState, TInput> : MonoBehaviour where TState : class
{
    /// <summary>One for each unit, in the simulation's order.</summary>
    public Transform[] bodies = Array.Empty<Transform>();

    /// <summary>
    /// Optional: the module of <c>evenstep build</c>, named to end in .bytes. An editor never unloads the native
    /// library, so this is how it plays a changed simulation without a restart.
    /// </summary>
    public TextAsset? module;

    private Simulation? simulation;
    private Smoother[] smoothX = Array.Empty<Smoother>(), smoothZ = Array.Empty<Smoother>();

    protected Match<TState, TInput>? Match { get; private set; }

    /// <summary><c>new(Game.Layout, Game.NewState, Game.DecodeState, Game.InputSize, Game.EncodeInput)</c></summary>
    protected abstract Readers<TState, TInput> Readers { get; }

    public void Listen(Client client)
    {
        simulation ??= Application.isEditor && module != null ? Simulation.Load(module.bytes) : Simulation.BuiltIn();
        var battles = client.ListenForBattles(simulation, Readers, new BattleOptions { HotUpdate = true });
        battles.Failed += Debug.LogException;
        battles.Seated += seated =>
        {
            Match?.Dispose();
            Match = seated;
            smoothX = Array.ConvertAll(bodies, _ => new Smoother(snap: 4));
            smoothZ = Array.ConvertAll(bodies, _ => new Smoother(snap: 4));
        };
    }

    /// <summary>Returns what is held, and gives presses to <c>Match.Command</c>.</summary>
    protected abstract TInput ReadInput();

    protected abstract Vector3 PositionOf(TState state, int unit);

    /// <summary>Decode it with the generated <c>Events</c>. Start an effect if it is predicted, and stop that if it is cancelled.</summary>
    protected abstract void Show(BattleEvent news);

    protected abstract void End(Outcome outcome);

    protected void LateUpdate()
    {
        if (Match == null) return;
        if (!Match.IsSpectator) Match.SetHeld(ReadInput());
        Frame<TState> frame = Match.Frame();
        for (int unit = 0; unit < bodies.Length; unit++) Draw(frame, unit);
        foreach (BattleEvent news in frame.Events) Show(news);
        if (frame.Phase != BattlePhase.Over) return;
        using var over = Match;
        Match = null;
        try { End(over.Outcome()); }
        catch (EvenstepException error) { Debug.LogException(error); }
    }

    protected void OnDestroy()
    {
        Match?.Dispose();
        simulation?.Dispose();
    }

    private void Draw(Frame<TState> frame, int unit)
    {
        if (frame.Mispredicted is TState shown && frame.Corrected is TState right)
        {
            Vector3 was = PositionOf(shown, unit), now = PositionOf(right, unit);
            smoothX[unit].Correct(was.x, now.x);
            smoothZ[unit].Correct(was.z, now.z);
        }
        Vector3 at = Vector3.Lerp(PositionOf(frame.Previous, unit), PositionOf(frame.Current, unit), (float)frame.Blend);
        at.x += (float)smoothX[unit].Offset(Time.deltaTime);
        at.z += (float)smoothZ[unit].Offset(Time.deltaTime);
        bodies[unit].position = at;
    }
}

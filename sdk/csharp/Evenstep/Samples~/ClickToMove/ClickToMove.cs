#nullable enable
using System;
using Evenstep.Worlds;
using UnityEngine;

/// <summary>
/// Draws a world, one metre to a cell, and walks the player to where the ground is clicked. Where you make the
/// client, call <c>Show(client.WatchWorld(() => new Actor()))</c> before connecting, and poll it in Update.
/// </summary>
public sealed class ClickToMove : MonoBehaviour
{
    public GameObject prefab = null!;

    private Func<WorldPoint, bool>? walkTo;
    private Action? draw;

    public void Show<TState>(World<TState> world) where TState : class
    {
        walkTo = world.WalkTo;
        world.Entered += entity => entity.Tag = Instantiate(prefab);
        world.Left += entity => Destroy((GameObject)entity.Tag!);
        draw = () =>
        {
            foreach (var entity in world.Entities) Draw(((GameObject)entity.Tag!).transform, entity.Pose);
        };
    }

    private void LateUpdate()
    {
        draw?.Invoke();
        if (walkTo == null || !Input.GetMouseButtonDown(0)) return;
        Ray ray = Camera.main.ScreenPointToRay(Input.mousePosition);
        if (!new Plane(Vector3.up, 0).Raycast(ray, out float distance)) return;
        Vector3 ground = ray.GetPoint(distance);
        if (!walkTo(new WorldPoint(ground.x, ground.z))) Debug.Log("There is no way there.");
    }

    // Unity's Y is up, and its angles run clockwise from Z.
    private static void Draw(Transform body, WorldPose pose) => body.SetPositionAndRotation(
        new Vector3((float)pose.Point.X, (float)pose.Point.Z, (float)pose.Point.Y),
        Quaternion.Euler(0, (float)(90 - pose.Facing * 180 / Math.PI), 0));
}

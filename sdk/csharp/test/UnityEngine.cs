// What the package and its sample use of Unity, so that they compile without it.
namespace UnityEngine
{
    public class Object
    {
        public static void DontDestroyOnLoad(Object target) { }
        public static void Destroy(Object target) { }
        public static T Instantiate<T>(T original) where T : Object => original;
    }

    public sealed class GameObject : Object
    {
        public Transform transform { get; } = new Transform();
    }

    public class Transform : Object
    {
        public Vector3 position { get; set; }
        public void SetPositionAndRotation(Vector3 position, Quaternion rotation) { }
    }

    public struct Vector3
    {
        public float x, y, z;
        public Vector3(float x, float y, float z) => (this.x, this.y, this.z) = (x, y, z);
        public static Vector3 up => default;
        public static Vector3 Lerp(Vector3 a, Vector3 b, float t) => default;
    }

    public struct Quaternion
    {
        public static Quaternion Euler(float x, float y, float z) => default;
    }

    public struct Ray
    {
        public Vector3 GetPoint(float distance) => default;
    }

    public struct Plane
    {
        public Plane(Vector3 inNormal, float d) { }
        public bool Raycast(Ray ray, out float enter) => (enter = 0) > 0;
    }

    public sealed class Camera : Object
    {
        public static Camera main => new Camera();
        public Ray ScreenPointToRay(Vector3 pos) => default;
    }

    public static class Input
    {
        public static Vector3 mousePosition => default;
        public static bool GetMouseButtonDown(int button) => false;
    }

    public class MonoBehaviour : Object
    {
        public GameObject gameObject { get; } = new GameObject();
    }

    public enum NetworkReachability { NotReachable, ReachableViaCarrierDataNetwork, ReachableViaLocalAreaNetwork }

    public static class Application
    {
        public static bool isEditor => false;
        public static NetworkReachability internetReachability => default;
    }

    public sealed class TextAsset : Object
    {
        public byte[] bytes { get; } = new byte[0];
    }

    public static class Time
    {
        public static float deltaTime => 0;
    }

    public static class Debug
    {
        public static void Log(object message) { }
        public static void LogException(System.Exception exception) { }
    }

    public static class PlayerPrefs
    {
        public static string GetString(string key) => "";
        public static void SetString(string key, string value) { }
        public static void Save() { }
    }
}

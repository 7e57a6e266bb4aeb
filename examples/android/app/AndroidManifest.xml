<?xml version="1.0" encoding="utf-8"?>
<manifest xmlns:android="http://schemas.android.com/apk/res/android" package="org.nntrainer.example">
  <uses-sdk android:minSdkVersion="29" android:targetSdkVersion="35" />
  <!-- Keeps the job across a restart of the phone. -->
  <uses-permission android:name="android.permission.RECEIVE_BOOT_COMPLETED" />
  <uses-permission android:name="android.permission.RECORD_AUDIO" />
  <application android:label="nntrainer example">
    <activity android:name=".MainActivity" android:exported="true">
      <intent-filter>
        <action android:name="android.intent.action.MAIN" />
        <category android:name="android.intent.category.LAUNCHER" />
      </intent-filter>
    </activity>
    <service android:name=".ChatTuningJob" android:permission="android.permission.BIND_JOB_SERVICE" />
  </application>
</manifest>
